/** The network as a tree that hangs from this hub, whatever the order of the reply. */
import type { Edge, Hub, Topology } from "./model";

export const HUBS_MAX = 200;
export const CROSS_LINKS_MAX = 200;

/** A link and what hangs from it. One that closes a ring has no `limb`: `far` hangs elsewhere. */
export interface Branch {
  edge: Edge;
  far: string;
  limb?: Limb;
}

export interface Limb {
  hub: Hub;
  branches: Branch[];
}

const collator = new Intl.Collator("en", { numeric: true });

/** By the far hub's name, with the nameless last. Ids decide least: a broker's is made up anew. */
function branchesByHub(links: Edge[], hubs: Map<string, Hub>): Map<string, Branch[]> {
  const all = new Map([...hubs.keys()].map((id): [string, Branch[]] => [id, []]));
  for (const edge of links) {
    all.get(edge.from)?.push({ edge, far: edge.to });
    all.get(edge.to)?.push({ edge, far: edge.from });
  }
  const key = ({ edge, far }: Branch): string =>
    JSON.stringify([!hubs.get(far)?.name, hubs.get(far)?.name, edge.name ?? "", far, edge.from]);
  for (const branches of all.values()) branches.sort((a, b) => collator.compare(key(a), key(b)));
  return all;
}

/** Breadth first, so each hub hangs by its shortest way, and the farthest are those left out. */
export function treeOf(own: Hub, topology: Pick<Topology, "hubs" | "links">): Limb {
  const hubs = new Map(topology.hubs.map((hub) => [hub.id, hub]));
  const around = branchesByHub(topology.links, hubs);
  const root: Limb = { hub: own, branches: [] };
  const limbs = new Map([[own.id, root]]);
  const taken = new Set<Edge>();
  let crossLinks = 0;
  for (const near of limbs.values()) {
    for (const { edge, far } of around.get(near.hub.id) ?? []) {
      const hub = hubs.get(far);
      if (!hub || taken.has(edge)) continue;
      taken.add(edge);
      if (limbs.has(far)) {
        if (crossLinks++ < CROSS_LINKS_MAX) near.branches.push({ edge, far });
      } else if (limbs.size < HUBS_MAX) {
        const limb = { hub, branches: [] };
        limbs.set(far, limb);
        near.branches.push({ edge, far, limb });
      }
    }
  }
  return root;
}
