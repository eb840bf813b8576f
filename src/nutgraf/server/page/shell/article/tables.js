/**
 * @file The cells of table rows, which the API sends as text.
 *
 * A plain-text table keeps its bars, tabs or aligned columns. The readers of other formats write a row as
 * `Plan: Team; Price: $49`, as `Key: value`, or without names as `Team; $49`.
 */

import { splitSpan } from "./offsets.js";

/** @typedef {{start: number, end: number}} Span */

/**
 * @typedef {object} Table
 * @property {string[]} columnNames The names that the rows repeat, or none if the header is a row itself.
 * @property {{cells: (Span | undefined)[], isHeader: boolean}[]} rows The cells of each row, by column.
 */

const BAR = /(?:(?<!\s)\s+)?(?<!\\)\|\s*/g; // The first lookbehind keeps the time linear.
const COLUMN_GAP = / *\t *| {2,}/g;
const FIELD_SEPARATOR = /; /g;
const FIELD_NAME = /^(.{1,240}?): /s;
const LATER_FIELD_NAME = /; [^;:|]{1,240}: /;
const MAX_COLUMN_COUNT = 100;

/**
 * Split consecutive rows into tables, and the rows into cells.
 *
 * @param {string} text The document's text.
 * @param {(Span & {is_header?: boolean})[]} blocks The blocks of kind "table_row".
 * @returns {Table[]} The tables, in order.
 */
export function parseTables(text, blocks) {
  const tables = [];
  const rows = blocks.map((block) => parseRow(text, block));
  for (const [index, { fields, isHeader }] of rows.entries()) {
    const row = { fields: mergeFalseFields(fields, rows[index - 1]?.fields, rows[index + 1]?.fields), isHeader };
    const names = row.fields.map(({ name }) => name).filter(Boolean);
    const knownNames = tables.at(-1)?.columnNames;
    const isKeyValue = row.fields.length === 1 && names.length === 1 && !knownNames?.includes(names[0]);
    const isNamed = names.length > 0 && !isKeyValue;
    const continuesTable = isNamed ? names.some((name) => knownNames?.includes(name)) : knownNames?.length === 0;
    if (isHeader || !continuesTable || knownNames.length > MAX_COLUMN_COUNT) tables.push({ columnNames: [], rows: [] });
    if (isNamed) addColumnNames(tables.at(-1).columnNames, row.fields);
    if (isKeyValue)
      row.fields = [{ start: fields[0].start, end: fields[0].start + names[0].length }, getValue(row.fields[0])];
    tables.at(-1).rows.push(row);
  }
  return tables.map(({ columnNames, rows }) => ({
    columnNames,
    rows: rows.map(({ fields, isHeader }) => ({ cells: arrangeCells(fields, columnNames), isHeader })),
  }));
}

/** Return the `fields` of the row `block`, each a span that may have a `name`, and whether the row `isHeader`. */
function parseRow(text, block) {
  const isHeader = Boolean(block.is_header);
  const rowText = text.slice(block.start, block.end);
  const hasBars = rowText.startsWith("|") || (rowText.includes(" | ") && !LATER_FIELD_NAME.test(rowText));
  if (hasBars || /\t| {3}/.test(rowText)) {
    const fields = splitSpan(text, block, hasBars ? BAR : COLUMN_GAP);
    const isOuterGap = ({ start, end }, index) => start === end && (index === 0 || index === fields.length - 1);
    return { fields: fields.filter((field, index) => !isOuterGap(field, index)), isHeader };
  }
  const nameField = (span) => ({ ...span, name: text.slice(span.start, span.end).match(FIELD_NAME)?.[1] });
  return { fields: splitSpan(text, block, FIELD_SEPARATOR).map(nameField), isHeader };
}

/** Return `fields` with those that are only a part of a value, which has a semicolon, joined to that value. */
function mergeFalseFields(fields, previousFields = [], nextFields = []) {
  const neighborNames = new Set([...previousFields, ...nextFields].map(({ name }) => name));
  const hasSharedName = fields.some(({ name }) => name && neighborNames.has(name));
  const hasNames = fields.some(({ name }) => name);
  const merged = [];
  const seenNames = new Set();
  for (const field of fields) {
    const isUnknownClause = hasSharedName && !neighborNames.has(field.name) && /^\p{Ll}/u.test(field.name);
    const isValuePart = !field.name || seenNames.has(field.name) || isUnknownClause;
    if (hasNames && isValuePart && merged.length) merged.at(-1).end = field.end;
    else merged.push({ ...field });
    seenNames.add(field.name);
  }
  return merged;
}

/** Insert the name of each of `fields` that `columnNames` lacks after the previous one. An unnamed field is "". */
function addColumnNames(columnNames, fields) {
  let index = -1;
  for (const { name = "" } of fields) {
    if (columnNames.includes(name)) index = columnNames.indexOf(name);
    else columnNames.splice(++index, 0, name);
  }
}

/** Return the values of `fields` in the order of `columnNames`, or `fields` itself if there are no names. */
function arrangeCells(fields, columnNames) {
  if (!columnNames.length) return fields;
  const valuesByName = new Map(fields.map((field) => [field.name ?? "", getValue(field)]));
  return columnNames.map((name) => valuesByName.get(name));
}

/** Return the span of `field` without its name. */
function getValue({ start, end, name }) {
  return { start: name ? start + `${name}: `.length : start, end };
}
