import { useState } from "preact/hooks";

const KEY = "footprint-theme";

function remembered(): string | null {
  try {
    return localStorage.getItem(KEY);
  } catch {
    return null; // a browser may deny a file its storage
  }
}

function apply(theme: string) {
  document.documentElement.dataset.theme = theme;
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const usualTheme = () => remembered() ?? (systemIsDark.matches ? "dark" : "light");
apply(usualTheme());

export function ThemeButton() {
  const [theme, setTheme] = useState(usualTheme);
  const other = theme === "dark" ? "light" : "dark";
  systemIsDark.onchange = () => show(usualTheme());

  function show(chosen: string) {
    apply(chosen);
    setTheme(chosen);
  }

  function choose() {
    show(other);
    try {
      localStorage.setItem(KEY, other);
    } catch {
      // It then lasts until the page is closed.
    }
  }

  const label = other === "dark" ? "Dark theme" : "Light theme";
  return (
    <button type="button" class="icon" aria-label={label} title={label} onClick={choose}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="6.25" fill="none" stroke="currentColor" stroke-width="1.5" />
        <path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" />
      </svg>
    </button>
  );
}
