/** The topology, drawn. Each thing in it is a link to its own indicators. */
import "./graph.css";

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { count } from "../../lib/format";
import { Notice } from "../../ui/states";
import { type Face, clientFaces, faceOf } from "./faces";
import { GraphNode } from "./GraphNode";
import { type Layout, type Wire, layOut } from "./layout";
import type { Hub } from "./model";
import type { Survey } from "./survey";
import { treeOf } from "./tree";

interface Props {
  own: Hub;
  survey: Survey;
  query: URLSearchParams;
}

function Clients(props: { title: string; wires: Wire[]; faces: Face[] }): JSX.Element {
  const { title, wires, faces } = props;
  const first = wires[0]?.box;
  return (
    <g>
      {first && (
        <text class="network-heading" x={first.x} y={first.y - 14}>
          {title}
        </text>
      )}
      {wires.map(({ box, path }, i) => {
        const face = faces[i];
        return (
          face && (
            <g key={face.href}>
              <path class={`network-wire ${face.look}`} d={path} />
              <GraphNode box={box} face={face} />
            </g>
          )
        );
      })}
    </g>
  );
}

/** Beneath all the boxes. */
function Wires({ places }: Pick<Layout, "places">): JSX.Element {
  const links = places.filter((place) => "edge" in place);
  return (
    <g>
      <path class="network-wire" d={links.map((link) => link.feeder).join("")} />
      {links.map(({ edge, path }, i) => (
        <path key={i} class={`network-wire ${edge.connected ? "" : "down"}`} d={path} />
      ))}
    </g>
  );
}

function Drawing({ own, survey, query, room }: Props & { room: number }): JSX.Element {
  const { topology } = survey;
  const publishers = clientFaces("publisher", survey.publishers.items, query);
  const subscribers = clientFaces("subscriber", survey.subscribers.items, query);
  const layout = layOut(treeOf(own, topology), publishers.length, subscribers.length, room);
  const hubs = layout.places.filter((place) => "hub" in place && !place.isRepeat).length;
  const links = layout.places.filter((place) => "edge" in place).length;
  return (
    <>
      {(hubs < topology.hubs.length || links < topology.links.length) && (
        <Notice tone="warn">
          The graph leaves out {count(topology.hubs.length - hubs, "hub")} and{" "}
          {count(topology.links.length - links, "link")}. Give a narrower topic filter.
        </Notice>
      )}
      <svg width={layout.width} height={layout.height} role="group" aria-label="Network graph">
        <Wires places={layout.places} />
        <Clients title="Publishers" wires={layout.publishers} faces={publishers} />
        <Clients title="Subscribers" wires={layout.subscribers} faces={subscribers} />
        {layout.places.map((place, i) => {
          const face = faceOf(place, topology, query);
          const key = "hub" in place && place.isRepeat ? i : face.href;
          return <GraphNode key={key} box={place.box} face={face} />;
        })}
      </svg>
    </>
  );
}

export function Graph(props: Props): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(0);
  useLayoutEffect(() => {
    const measure = (): void => setRoom(Math.floor(host.current?.clientWidth ?? 0));
    const observer = new ResizeObserver(measure);
    if (host.current) observer.observe(host.current);
    measure();
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={host} class="network-graph">
      {room > 0 && <Drawing {...props} room={room} />}
    </div>
  );
}
