import { useEffect, useRef, useState } from "preact/hooks";
import { hrefWith, readRoute, replace, useRoute } from "../route";

const TYPING_MS = 150;

/** Keeps its words in the URL under `name`. The key `/` leads to the box in the main part of the page. */
export function SearchBox({ name, label }: { name: string; label: string }) {
  const { view, values } = useRoute();
  const inUrl = values[name] ?? "";
  const [typed, setTyped] = useState<string | null>(null);
  const timer = useRef(0);
  useEffect(() => () => clearTimeout(timer.current), []);

  function onType(text: string) {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      const hasLeft = readRoute().view !== view;
      if (!hasLeft) replace(hrefWith({ [name]: text, part: null }));
      setTyped(null);
    }, TYPING_MS);
  }

  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      spellcheck={false}
      value={typed ?? inUrl}
      onInput={(event) => onType(event.currentTarget.value)}
    />
  );
}
