// A housing estate with two residents, and a university that reads their heat meters.
import { HOSTILE } from "./browser.js";
import { startHub } from "./hub.js";

export const RESEARCH = {
  text: "The university studies how homes are heated, to advise on insulation.",
  mandatory: ["energy"],
  optional: ["flow_temp", "note"],
};
export const FORMULA = "=SUM(A1:A9)";

/** resident7 has flat7 and a water meter, and resident8 has flat8. Each has three readings of heat. */
export async function startEstate(t) {
  const hub = await startHub(t);
  const [estate, university] = [await hub.addParty("estate"), await hub.addParty("university")];
  const fields = { energy: "float", flow_temp: "float", note: "text" };
  await estate.put("streams/heat", { topic: "estate/heat/{device}", fields, personal: true });
  await estate.put("streams/water", {
    topic: "estate/water/{device}",
    fields: { litres: "int" },
    personal: true,
  });
  for (const flat of [7, 8]) {
    const readings = [1, 2, 3].map((day) => ({
      ts: `2026-03-0${day}T12:00:00Z`,
      energy: 100 * flat + day,
      flow_temp: 60 + day,
      note: day === 1 ? FORMULA : "fine",
    }));
    await estate.post(`streams/heat/readings?device=flat${flat}`, readings);
  }
  await estate.post(`streams/water/readings?device=${encodeURIComponent(HOSTILE)}`, { litres: 42 });
  await estate.put("subjects/resident7", {
    devices: [
      { stream: "heat", device: "flat7", from: "2026-02-01T09:30:15Z" },
      { stream: "water", device: HOSTILE },
    ],
  });
  await estate.put("subjects/resident8", { devices: [{ stream: "heat", device: "flat8" }] });
  await estate.put("purposes/research", RESEARCH);
  const terms = { stream: "heat", consumer: "university", purpose: "research", history: "all" };
  const { status } = await estate.put("contracts/heat_study", terms);
  await university.post("contracts/heat_study/accept", { revision: status.revision });
  return { hub, estate, university };
}
