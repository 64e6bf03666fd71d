// Start-up and the theme. The charts are canvases, so a new theme draws them again.

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light theme" : "Dark theme";
  byId("theme").onclick = () => setTheme(!dark);
  if (!requests.length) return;
  showGrowth();
  showMap();
}

showSummary();
if (requests.length) {
  setUpTables();
  setUpGrowth();
  setUpMap();
  showFindings();
} else {
  for (const card of document.querySelectorAll(".card")) card.hidden = true;
}
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);
