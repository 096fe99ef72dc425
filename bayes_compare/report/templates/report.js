// The page holds its own figures, so its links need not rely on the folder beside it.
for (const link of document.querySelectorAll('.files a[href$=".svg"]')) {
  link.download = link.getAttribute("href").split("/").pop();
  link.href = link.closest("div").querySelector("img").src;
}

for (const box of document.querySelectorAll(".calculator")) {
  const numbers = JSON.parse(box.querySelector("script").textContent);
  const choices = [...box.querySelectorAll("select")];
  const show = () => {
    const point = choices.reduce((at, each) => at * each.length + each.selectedIndex, 0);
    const cells = numbers[point].split(" ");
    box.querySelectorAll("td").forEach((cell, n) => (cell.textContent = cells[n]));
    box.querySelector(".warning").hidden = !box.querySelector("option[data-beyond]:checked");
  };
  box.addEventListener("change", show);
  show();
  box.hidden = false;
}

addEventListener("beforeprint", () => {
  for (const each of document.querySelectorAll("details")) each.open = true;
});

// A link to a folded section opens it.
const unfold = () => document.getElementById(location.hash.slice(1))?.querySelector("details")?.setAttribute("open", "");
addEventListener("hashchange", unfold);
unfold();
