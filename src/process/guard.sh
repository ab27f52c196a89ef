#!/bin/sh
# Cleans up after one child process, also when its owner has been killed. $1 is the child's temporary folder.
# Standard input gives the child's id. A second line, or the end of the input, says that the time has come.

# A service manager signals every process of a job at once.
trap '' HUP INT TERM

# Kills a process, its descendants, and the group that each leads. A group also holds those whose parent has gone.
kill_tree() {
    # Once stopped, it starts no more children.
    kill -s STOP -- "$1"
    for list in /proc/"$1"/task/*/children; do
        children=
        read -r children <"$list"
        for child in $children; do kill_tree "$child"; done
    done
    kill -s KILL -- "-$1" "$1"
}

if read -r leader && [ "$leader" ]; then
    read -r _
    kill_tree "$leader"
fi
# A dying process may still add a file.
command -p rm -rf -- "$1" || { command -p sleep 1 && command -p rm -rf -- "$1"; }
