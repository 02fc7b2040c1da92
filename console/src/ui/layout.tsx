/** The parts that a page is laid out in. */
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId } from "preact/hooks";

interface PageProps {
  title: string;
  /** A line under the title. */
  about?: ComponentChildren;
  /** The page above this one. */
  parent?: { title: string; href: string };
  badges?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page({ title, about, parent, badges, actions, children }: PageProps): JSX.Element {
  useEffect(() => {
    document.title = `${title} · Weir`;
  }, [title]);
  return (
    <div class="page">
      <header class="page-head">
        <div>
          {parent && (
            <a class="parent" href={parent.href}>
              {parent.title}
            </a>
          )}
          <div class="row">
            <h1>{title}</h1>
            {badges}
          </div>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

interface CardProps {
  title?: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  /** Its content reaches its edges, as a table should. */
  flush?: boolean;
  children?: ComponentChildren;
}

export function Card({ title, about, actions, flush, children }: CardProps): JSX.Element {
  const id = useId();
  return (
    <section class="card" aria-labelledby={title && id}>
      {(title ?? actions) && (
        <header>
          <div>
            {title && <h2 id={id}>{title}</h2>}
            {about && <p class="muted">{about}</p>}
          </div>
          {actions && <div class="row">{actions}</div>}
        </header>
      )}
      <div class={flush ? "card-flush" : "card-body stack"}>{children}</div>
    </section>
  );
}

interface TabsProps {
  label: string;
  tabs: { id: string; title: string; href: string }[];
  current: string;
}

/** Each tab has an address of its own. */
export function Tabs({ label, tabs, current }: TabsProps): JSX.Element {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(({ id, title, href }) => (
        <a key={id} href={href} aria-current={id === current ? "page" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}

export type Tone = "plain" | "good" | "warn" | "bad" | "accent";

export function Badge(props: { tone?: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${props.tone ?? "plain"}`}>{props.children}</span>;
}

interface StatProps {
  label: string;
  value: ComponentChildren;
  note?: ComponentChildren;
  tone?: Tone;
}

/** One figure. Several stand in a <div class="stats">. */
export function Stat({ label, value, note, tone = "plain" }: StatProps): JSX.Element {
  return (
    <div class={`stat ${tone}`} role="group" aria-label={label}>
      <span class="muted">{label}</span>
      <strong>{value}</strong>
      {note && <small class="muted">{note}</small>}
    </div>
  );
}

/** Names and their values. One with no value is left out. */
export function Facts({ facts }: { facts: [string, ComponentChildren][] }): JSX.Element {
  const isAbsent = (value: unknown): boolean => !value && value !== 0;
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => !isAbsent(value))
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
