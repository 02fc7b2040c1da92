/** The menu, and the page that the address names. */
import { Fragment, type JSX } from "preact";
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";

import { useCaller } from "../lib/caller";
import { zone } from "../lib/format";
import { type Route, href, useRoute } from "../lib/route";
import { chooseTheme, useTheme } from "../lib/theme";
import { Icon } from "../ui/Icon";
import { Page } from "../ui/layout";
import { Empty, Problem } from "../ui/states";
import { SECTIONS, type Section } from "./sections";

function Account({ onSignOut }: { onSignOut: () => void }): JSX.Element {
  const { party, version } = useCaller();
  const other = useTheme() === "dark" ? "light" : "dark";
  const swap = `Use the ${other} theme`;
  return (
    <footer>
      <div>
        <strong>{party}</strong>
        <small class="faint">Weir {version}</small>
        <small class="faint">Times in {zone(Date.now())}</small>
      </div>
      <button class="quiet" title={swap} aria-label={swap} onClick={() => chooseTheme(other)}>
        <Icon name={other} />
      </button>
      <button class="quiet" title="Sign out" aria-label="Sign out" onClick={onSignOut}>
        <Icon name="leave" />
      </button>
    </footer>
  );
}

function Side({ current, onSignOut }: { current?: Section; onSignOut: () => void }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <aside class={isOpen ? "side open" : "side"}>
      <div>
        <header>
          <a class="brand" href={href([])}>
            <img src="console/icon.svg" alt="" />
            Weir
          </a>
          <button
            class="menu quiet"
            aria-label="Menu"
            aria-expanded={isOpen}
            onClick={() => setOpen(!isOpen)}
          >
            <Icon name={isOpen ? "close" : "menu"} />
          </button>
        </header>
        <nav aria-label="Sections" onClick={() => setOpen(false)}>
          {SECTIONS.map((section) => (
            <Fragment key={section.id}>
              {section.heading && <p>{section.heading}</p>}
              <a href={href([section.id])} aria-current={section === current ? "page" : undefined}>
                <Icon name={section.id} />
                {section.title}
              </a>
            </Fragment>
          ))}
        </nav>
        <Account onSignOut={onSignOut} />
      </div>
    </aside>
  );
}

function Content({ section, route }: { section?: Section; route: Route }): JSX.Element {
  const [fault, retry] = useErrorBoundary() as [unknown, () => void];
  if (fault !== undefined)
    return (
      <Page title="This page could not be shown">
        <Problem error={fault} retry={retry} />
      </Page>
    );
  if (section) return <section.Page levels={route.levels.slice(1)} query={route.query} />;
  return (
    <Page title="No such page">
      <Empty title="Nothing has this address.">
        <a href={href([])}>Go to the overview</a>
      </Empty>
    </Page>
  );
}

export function Shell({ onSignOut }: { onSignOut: () => void }): JSX.Element {
  const route = useRoute();
  const [id = "overview", name] = route.levels;
  const section = SECTIONS.find((each) => each.id === id);
  const main = useRef<HTMLElement>(null);
  // The second level names a thing, and no page's state may carry over to another.
  const place = JSON.stringify([id, name]);
  const first = useRef(place);
  useEffect(() => {
    if (first.current !== place) main.current?.focus({ preventScroll: true });
    first.current = "";
  }, [place]);
  const levels = JSON.stringify(route.levels);
  useEffect(() => {
    scrollTo(0, 0);
  }, [levels]);
  return (
    <div class="shell">
      <button class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Side current={section} onSignOut={onSignOut} />
      <main ref={main} tabIndex={-1}>
        <Content key={place} section={section} route={route} />
      </main>
    </div>
  );
}
