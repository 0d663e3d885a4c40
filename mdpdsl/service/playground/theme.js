// Light or dark: the system's choice, until the user makes one.

import { recall, remember } from "./lib/storage.js";

export function setUpTheme(button) {
  const { style } = document.documentElement;
  style.colorScheme = recall("theme") ?? "";
  button.onclick = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
    remember("theme", style.colorScheme);
  };
}
