import type { JSX } from "preact";

const PATHS = {
  overview: "M3 3h6v8H3zM11 3h6v4h-6zM11 9h6v8h-6zM3 13h6v4H3z",
  streams: "M2 11h3l2-6 4 11 2.5-8 1.5 3h3",
  sql: "M4 5c0-3 12-3 12 0s-12 3-12 0v10c0 3 12 3 12 0V5M4 10c0 3 12 3 12 0",
  market: "M3 8l1.5-5h11L17 8zM4 8v9h12V8M8 17v-5h4v5",
  contracts: "M5 2h7l4 4v12H5zM12 2v4h4M7.5 12l2 2 3.5-4",
  compute: "M11 2L4 11h5l-1 7 8-10h-5z",
  network: "M8 2h4v4H8zM2 14h4v4H2zM14 14h4v4h-4zM10 6v4M4 14v-4h12v4",
  privacy: "M10 2l6 2.5V10c0 4-3 6.5-6 8-3-1.5-6-4-6-8V4.5z",
  access: "M4 9h12v8H4zM7 9V6a3 3 0 016 0v3M10 12v2",
  objects: "M10 2l7 4v8l-7 4-7-4V6zM3 6l7 4 7-4M10 10v8",
  menu: "M3 5h14M3 10h14M3 15h14",
  close: "M5 5l10 10M15 5L5 15",
  plus: "M10 4v12M4 10h12",
  download: "M10 3v10M6 9l4 4 4-4M4 17h12",
  upload: "M10 13V3M6 7l4-4 4 4M4 17h12",
  light:
    "M7 10a3 3 0 106 0 3 3 0 00-6 0M10 2v2M10 16v2M2 10h2M16 10h2M4.5 4.5l1 1M14.5 14.5l1 1M4.5 15.5l1-1M14.5 5.5l1-1",
  dark: "M16.5 12A7 7 0 018 3.5a7 7 0 108.5 8.5z",
  leave: "M8 3H4v14h4M9 10h8M14 7l3 3-3 3",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
