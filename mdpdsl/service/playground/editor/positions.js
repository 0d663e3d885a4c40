// The API counts lines and characters from 1; JavaScript counts UTF-16 units from 0.

export const unitsBefore = (line, column) => [...line].slice(0, column - 1).join("").length;

export function offsetOf(text, line, column) {
  const lines = text.split("\n", line);
  const last = lines.pop();
  return lines.reduce((sum, each) => sum + each.length + 1, 0) + unitsBefore(last, column);
}
