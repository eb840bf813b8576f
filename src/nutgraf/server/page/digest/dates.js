/** @file Dates, in the browser's time zone and the page's language. */

const LOCALE = "en-GB";
const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

/** The IANA name of the browser's time zone. */
export const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * Get the start of a day.
 *
 * @param {number | string} [time] A time in that day: milliseconds since 1970, or ISO 8601. By default, now.
 * @returns {number} Local midnight, in milliseconds since 1970.
 */
export function getDayStart(time = Date.now()) {
  return new Date(time).setHours(0, 0, 0, 0);
}

/**
 * Format a date, with its year unless that is the current one.
 *
 * @param {number | string} time Milliseconds since 1970, or ISO 8601.
 * @param {Intl.DateTimeFormatOptions} [options] Further fields.
 * @returns {string} Such as "9 Jan".
 */
export function formatDate(time, options = {}) {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString(LOCALE, { day: "numeric", month: "short", year, ...options });
}

/**
 * Format a day for a heading.
 *
 * @param {number | string} time Milliseconds since 1970, or ISO 8601.
 * @returns {string} Such as "Saturday 9 January".
 */
export function formatDay(time) {
  return formatDate(time, { weekday: "long", month: "long" });
}

/**
 * Format a date with its time of day.
 *
 * @param {number | string} time Milliseconds since 1970, or ISO 8601.
 * @returns {string} Such as "9 Jan, 14:05".
 */
export function formatDateTime(time) {
  return formatDate(time, { hour: "2-digit", minute: "2-digit" });
}

/**
 * Format the time since a past event.
 *
 * @param {string} time ISO 8601.
 * @returns {string} Such as "just now" or "3 hours ago"; after a day, such as "on 9 Jan".
 */
export function formatAge(time) {
  const ageMs = Date.now() - new Date(time);
  if (ageMs < MINUTE_MS) return "just now";
  if (ageMs >= 24 * HOUR_MS) return `on ${formatDate(time)}`;
  const [unitMs, unit] = ageMs < HOUR_MS ? [MINUTE_MS, "minute"] : [HOUR_MS, "hour"];
  return new Intl.RelativeTimeFormat(LOCALE).format(-Math.floor(ageMs / unitMs), unit);
}
