/** The hub's own functions, and the settings of each. */

export interface Setting {
  name: string;
  label: string;
  hint?: string;
  /** It names a numeric field of the input. */
  isField?: boolean;
  /** What holds if it is left out. Without one it is required. */
  usual?: string;
}

interface Builtin {
  title: string;
  about: string;
  settings: Setting[];
}

export const BUILTINS = new Map<string, Builtin>([
  [
    "moving_average",
    {
      title: "Moving average",
      about: "Writes each device’s average.",
      settings: [
        { name: "field", label: "Field", isField: true },
        { name: "window", label: "Window", hint: "A time such as 5m, or a number of values." },
      ],
    },
  ],
  [
    "distance",
    {
      title: "Distance travelled",
      about: "Writes each device’s last step and its total, in metres.",
      settings: [
        { name: "lat", label: "Latitude", isField: true, usual: "lat" },
        { name: "lon", label: "Longitude", isField: true, usual: "lon" },
      ],
    },
  ],
  [
    "shelf_life",
    {
      title: "Shelf life",
      about: "Writes the quality of each device’s goods, and the days that are left.",
      settings: [
        { name: "field", label: "Temperature", isField: true, usual: "temp" },
        { name: "q0", label: "Quality at first", hint: "Such as 100." },
        { name: "ql", label: "Least acceptable quality", hint: "Such as 80." },
        { name: "k_ref", label: "Loss a day", hint: "At the reference temperature." },
        { name: "t_ref", label: "Reference temperature", hint: "In °C." },
        { name: "ea", label: "Activation energy", hint: "In J/mol, such as 80000." },
      ],
    },
  ],
]);
