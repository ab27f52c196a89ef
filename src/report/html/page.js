// Filters the bugs. The address can set the filters too, as in report.html?words=floor+f32&status=new
const controls = ["words", "status", "verdict", "severity"].map((id) => document.getElementById(id));
const bugs = [...document.querySelectorAll(".bug")].map((element) => ({
  element,
  text: `${element.firstChild.textContent} ${element.dataset.words}`.toLowerCase(),
}));

function filter() {
  const [words, status, verdict, severity] = controls.map((control) => control.value.toLowerCase());
  let shown = 0;
  for (const { element, text } of bugs) {
    const matches =
      (!status || element.dataset.status === status) &&
      (!verdict || element.dataset.verdict === verdict) &&
      (!severity || element.dataset.severity === severity) &&
      words.split(/\s+/).every((word) => text.includes(word));
    element.hidden = !matches;
    shown += matches;
  }
  document.getElementById("shown").value = `${shown} of ${bugs.length}`;
}

// A link to a bug opens it, whatever the filters say.
function reveal(hash) {
  const element = document.getElementById(hash.slice(1));
  if (element?.matches(".bug")) {
    element.hidden = false;
    element.open = true;
  }
}

for (const control of controls) {
  control.value = new URLSearchParams(location.search).get(control.id) ?? "";
  control.addEventListener("input", filter);
}
addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
filter();
reveal(location.hash);
