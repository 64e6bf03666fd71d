// The options of `footprint whatif`, which the URL holds under the same names.

export const CHANGES = [
  { name: "cap-output", label: "Cap each output at", unit: "tokens", example: "such as 2000" },
  { name: "mask-after", label: "Hide an output after", unit: "requests", example: "such as 10" },
  { name: "compact-at", label: "Compact at", unit: "tokens", example: "such as 100000" },
  { name: "cache-lifetime", label: "Keep the cache for", choices: ["5m", "1h"] },
  { name: "without", label: "Leave out unused tools", example: "server, tool_*" },
  { name: "model", label: "Use the model", example: "its name" },
];

export function changesIn(values: Record<string, string>): Record<string, string> {
  return Object.fromEntries(CHANGES.flatMap(({ name }) => (values[name] ? [[name, values[name]]] : [])));
}
