/** The hub's CSV has an apostrophe before each cell that starts a formula. But a spreadsheet that
 * splits on semicolons or tabs overlooks the quotes, and one may trim spaces, so it can find cells
 * where the hub wrote none. Those get an apostrophe too. */

/** Without it, Excel does not take a file for UTF-8. */
const BYTE_ORDER_MARK = "\ufeff";
const QUOTED_OR_INDENTED = /(?:"[^"]*")+|(?<=^|[,\n])[^\S\r\n]+[=@+-]/g;
const HIDDEN_START = /(^|[;\t\r\n])([\s"]*)([=@+-]?)/g;

export function forSpreadsheets(csv: string): string {
  const guard = (all: string, start: string, gap: string, sign: string): string =>
    sign ? `${start}${gap}'${sign}` : all;
  return (
    BYTE_ORDER_MARK + csv.replace(QUOTED_OR_INDENTED, (cell) => cell.replace(HIDDEN_START, guard))
  );
}
