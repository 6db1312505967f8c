// Times and counts, in the browser's language and time zone.
const written = (stamp, options) => new Date(stamp).toLocaleString([], options);

export const timeOf = (stamp) => written(stamp, { timeStyle: "medium" });
export const dayOf = (stamp) => written(stamp, { dateStyle: "full" });
export const momentOf = (stamp) =>
  written(stamp, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}
