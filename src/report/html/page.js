// Filters the findings. The address can set the filters too, as in report.html?words=floor+f32&status=new
const controls = ["words", "status", "verdict"].map((id) => document.getElementById(id));
const findings = [...document.querySelectorAll(".finding")].map((element) => ({
  element,
  text: `${element.firstChild.textContent} ${element.dataset.note ?? ""}`.toLowerCase(),
}));

function filter() {
  const [words, status, verdict] = controls.map((control) => control.value.toLowerCase());
  let shown = 0;
  for (const { element, text } of findings) {
    const matches =
      (!status || element.dataset.status === status) &&
      (!verdict || element.dataset.verdict === verdict) &&
      words.split(/\s+/).every((word) => text.includes(word));
    element.hidden = !matches;
    shown += matches;
  }
  document.getElementById("shown").value = `${shown} of ${findings.length}`;
}

// A link to a finding opens it, whatever the filters say.
function reveal(hash) {
  const element = document.getElementById(hash.slice(1));
  if (element?.matches(".finding")) {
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
