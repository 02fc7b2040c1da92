import "./style/index.css";
import "./app/shell.css";

import { type JSX, render } from "preact";

import { useSession } from "./app/session";
import { Shell } from "./app/Shell";
import { SignIn } from "./app/SignIn";
import { CallerContext } from "./lib/caller";
import { startTheme } from "./lib/theme";

function Console(): JSX.Element {
  const session = useSession();
  if (session.caller === undefined) return <div class="loading" />;
  if (session.caller === null) return <SignIn session={session} />;
  return (
    <CallerContext.Provider value={session.caller}>
      <Shell onSignOut={session.signOut} />
    </CallerContext.Provider>
  );
}

startTheme();
render(<Console />, document.body);
