// Colours for model text. This only tints words: what the text means is for the service to say.

const DECLARATIONS =
  "model|param|discount|horizon|endless|average|minimize|states?|grid|where|start|reachable|terminal|" +
  "action|always|policy|move";
const WORD = String.raw`[\p{L}\p{N}_]`;
const TOKEN = new RegExp(
  [
    `(?<comment>#.*)`,
    `(?<quotes>""")`,
    `(?<string>"[^"]*"?)`,
    String.raw`(?<number>\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|(?:true|false)(?!${WORD}))`,
    `(?<next>${WORD}+')`,
    // Most keywords are also good names, so they count only where a statement may begin.
    String.raw`(?<keyword>(?:(?=\p{L})(?<=(?:^|[;{])\s*)(?:${DECLARATIONS})(?!\s*[=~:]|\s*->)` +
      `|if|then|else|and|or|not|in|for|let|when|prob|reward|cost|value)(?!${WORD}))`,
    String.raw`(?<call>${WORD}+(?=\())`,
    `(?<name>${WORD}+)`,
    `(?<operator>->|~)`,
  ].join("|"),
  "gu",
);

/** The kind of each UTF-16 unit of a line, and whether the line ends inside a picture. */
export function tint(line, inPicture) {
  const kinds = new Array(line.length).fill("");
  let position = 0;
  while (position < line.length) {
    if (inPicture) {
      const closing = line.indexOf('"""', position);
      inPicture = closing < 0;
      const end = inPicture ? line.length : closing + 3;
      kinds.fill("string", position, end);
      position = end;
      continue;
    }
    TOKEN.lastIndex = position;
    const match = TOKEN.exec(line);
    if (!match) break;
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    inPicture = kind === "quotes";
    position = TOKEN.lastIndex;
    kinds.fill(inPicture ? "string" : kind, match.index, position);
  }
  return { kinds, inPicture };
}

/** For each line, whether it starts inside a picture. */
export function pictureFlags(lines) {
  let inside = false;
  return lines.map((line) => {
    const before = inside;
    if (line.includes('"""')) inside = tint(line, inside).inPicture;
    return before;
  });
}
