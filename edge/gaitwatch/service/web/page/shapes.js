// A camera's places as a list of shapes, { kind, name, points }, and back.
// A line's third point is its inside. A floor's points are [x, y, metres across, metres away].
export const KINDS = {
  zone: {
    title: "Zone",
    least: 3,
    hint: "Tap its corners in turn. Once there is a zone, only passes that enter one are reported.",
  },
  ignore: {
    title: "Ignored area",
    least: 3,
    hint: "Tap its corners in turn. Nothing that stands there is tracked.",
  },
  line: {
    title: "Line",
    least: 3,
    most: 3,
    isSingle: true,
    hint: "Tap its two ends, and then anywhere on the side that counts as in.",
  },
  floor: {
    title: "Floor marks",
    least: 4,
    isSingle: true,
    hint: "Tap four points or more on flat ground, and give each one’s place in metres.",
  },
};

export function shapesOf({ zones, ignore, line, inside, floor }) {
  return [
    ...Object.entries(zones).map(([name, points]) => ({ kind: "zone", name, points })),
    ...ignore.map((points) => ({ kind: "ignore", points })),
    ...(line ? [{ kind: "line", points: [...line, inside] }] : []),
    ...(floor ? [{ kind: "floor", points: floor }] : []),
  ];
}

export function placesOf(shapes) {
  const all = (kind) => shapes.filter((shape) => shape.kind === kind);
  const line = all("line")[0]?.points;
  return {
    zones: Object.fromEntries(all("zone").map(({ name, points }) => [name, points])),
    ignore: all("ignore").map(({ points }) => points),
    line: line?.slice(0, 2),
    inside: line?.[2],
    floor: all("floor")[0]?.points,
  };
}
