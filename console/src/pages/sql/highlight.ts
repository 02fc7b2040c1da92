/** Splits SQL into pieces to colour. Together they are always the text itself. */

export interface Piece {
  text: string;
  kind?: "keyword" | "text" | "number" | "comment";
}

const KEYWORDS = new Set(
  `all and as asc asof between by case cross desc describe distinct else end except exclude false
   filter from full group having ilike in inner intersect interval is join left like limit not null
   offset on or order over partition pivot qualify right select show summarize then true union
   using when where window with`.split(/\s+/),
);
const PIECE = /--.*|\/\*[^]*?(?:\*\/|$)|'[^']*'?|"[^"]*"?|[\p{L}_][\p{L}\d_]*|\d[\d._]*|\s+|[^]/gu;
/** Past so many characters, colours would make typing slow. */
const LENGTH_MAX = 20_000;

function kindOf(text: string): Piece["kind"] {
  if (text.startsWith("--") || text.startsWith("/*")) return "comment";
  if (text.startsWith("'")) return "text";
  if (/^\d/.test(text)) return "number";
  return KEYWORDS.has(text.toLowerCase()) ? "keyword" : undefined;
}

export function highlight(sql: string): Piece[] {
  if (sql.length > LENGTH_MAX) return [{ text: sql }];
  return (sql.match(PIECE) ?? []).map((text) => ({ text, kind: kindOf(text) }));
}
