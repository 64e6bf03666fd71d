import { render } from "preact";
import { App } from "./app";
import { followChanges } from "./data/live";
import { isServed } from "./data/source";
import { listenForShortcuts } from "./shell/shortcuts";

const root = document.getElementById("app");
if (root) render(<App />, root);
if (isServed) followChanges();
listenForShortcuts();
