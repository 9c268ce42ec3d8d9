// The filter, the colour scheme and the folding of unchanged lines. Without this script the page shows everything.
const filter = document.getElementById("filter");
const groups = [...document.querySelectorAll(".group")];
document.querySelectorAll("header [hidden]").forEach(control => (control.hidden = false));

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const kernel of document.querySelectorAll(".kernel"))
    kernel.hidden = !words.every(word => kernel.dataset.words.toLowerCase().includes(word));
  for (const group of groups) {
    group.hidden = words.length > 0 && !group.querySelector(".kernel:not([hidden])");
    if (group.tagName === "DETAILS") group.open = words.length > 0;
  }
  document.getElementById("nothing").hidden = groups.some(group => !group.hidden) || !words.length;
}
filter.addEventListener("input", applyFilter);

// review.html#gemm opens filtered, so that a view can be linked to.
if (location.hash) {
  filter.value = decodeURIComponent(location.hash.slice(1));
  applyFilter();
}

document.getElementById("scheme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});

for (const unfold of document.querySelectorAll(".unfold")) {
  const show = isShown => ((unfold.hidden = isShown), (unfold.nextElementSibling.hidden = !isShown));
  show(false);
  unfold.addEventListener("click", () => show(true));
}
