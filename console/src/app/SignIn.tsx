import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { Form } from "../ui/actions";
import { Checkbox, TextField } from "../ui/fields";
import { Card } from "../ui/layout";
import { Problem } from "../ui/states";
import type { Session } from "./session";

export function SignIn({ session }: { session: Session }): JSX.Element {
  const [token, setToken] = useState("");
  const [stays, setStays] = useState(false);
  const [hasTried, setTried] = useState(false);
  const main = useRef<HTMLElement>(null);
  useEffect(() => main.current?.querySelector("input")?.focus(), []);
  const submit = (): Promise<void> => {
    setTried(true);
    return session.signIn(token.trim(), stays);
  };
  const hint = (
    <>
      Whoever runs the hub can give you one. The first is in <code>admin.token</code>, in the hub's
      data directory.
    </>
  );
  return (
    <main ref={main} class="sign-in stack">
      <div class="brand">
        <img src="console/icon.svg" alt="" />
        Weir
      </div>
      <Card>
        <h1>Sign in</h1>
        {!hasTried && <Problem error={session.error} />}
        <Form submit="Sign in" onSubmit={submit}>
          <TextField
            label="Token"
            type="password"
            hint={hint}
            value={token}
            onChange={setToken}
            required
          />
          <Checkbox label="Stay signed in on this computer" value={stays} onChange={setStays} />
        </Form>
      </Card>
    </main>
  );
}
