import { useLayoutEffect } from "preact/hooks";
import { CallScreen } from "./calls/call-screen";
import { ToolScreen } from "./calls/tool-screen";
import type { Catalog } from "./data/answers";
import { CatalogContext, hasSeveralConversations } from "./data/catalog";
import { connection } from "./data/live";
import { STOPPED } from "./data/source";
import { useAnswer } from "./data/use-answer";
import { FindingScreen } from "./findings/finding-screen";
import { ProbeScreen } from "./probe/probe-screen";
import { ProbedToolScreen } from "./probe/probed-tool-screen";
import { RequestScreen } from "./request/request-screen";
import { hrefWith, type Route, replace, useRoute } from "./route";
import { ConversationList } from "./shell/conversation-list";
import { Header } from "./shell/header";
import { ScopeFrame } from "./shell/scope-frame";
import { usePlace } from "./shell/use-place";
import { useStore } from "./store";
import { Summary } from "./summary/summary";
import { TableScreen } from "./tables/table-screen";
import { Await, Notice } from "./ui/await";
import { WhatIfScreen } from "./whatif/whatif-screen";

export function App() {
  const catalog = useAnswer("catalog", {});
  // The first screen needs this too, and should not ask only when the catalog has come.
  useAnswer("overview", catalog.answer === undefined && !location.hash ? {} : null);
  return (
    <>
      <Header catalog={catalog.answer} />
      <Await reply={catalog}>
        {(answer) => (
          <CatalogContext.Provider value={answer}>
            <Layout catalog={answer} />
          </CatalogContext.Provider>
        )}
      </Await>
    </>
  );
}

function Layout({ catalog }: { catalog: Catalog }) {
  const route = useRoute();
  const { hasStopped, trouble } = useStore(connection);
  usePlace(route);

  // The only conversation is named in the URL, so that a second one does not take the user away from it.
  const [first, ...others] = catalog.conversations;
  const only = first?.role === "main" && !others.length && !catalog.probes ? first.name : null;
  const needsName = only !== null && !route.values.conversation;
  useLayoutEffect(() => {
    if (needsName) replace(hrefWith({ conversation: only }));
  }, [needsName, only]);

  const isProbe = catalog.probes > 0 && route.view === "" && !route.values.conversation;
  const hasList = hasSeveralConversations(catalog) && !isProbe && !["request", "probed"].includes(route.view);
  return (
    <div class={hasList ? "layout with-list" : "layout"}>
      {hasList && <ConversationList />}
      <main tabIndex={-1} class={route.view === "request" && catalog.has_text ? "fills" : ""}>
        {hasStopped && <Notice text={STOPPED} />}
        {trouble && <Notice text={trouble} />}
        {isProbe ? <ProbeScreen /> : !needsName && <Screen route={route} />}
      </main>
    </div>
  );
}

function Screen({ route: { view, values } }: { route: Route }) {
  const conversation = values.conversation ?? "";
  switch (view) {
    case "request":
      return <RequestScreen key={conversation} conversation={conversation} ordinal={values.request ?? "latest"} />;
    case "call":
      return <CallScreen conversation={conversation} ordinal={values.call ?? ""} />;
    case "tool":
      return <ToolScreen conversation={conversation} tool={values.tool ?? ""} />;
    case "finding":
      return <FindingScreen conversation={conversation} finding={values.finding ?? ""} />;
    case "probed":
      return <ProbedToolScreen probe={values.probe ?? "0"} tool={values.tool ?? ""} />;
    case "whatif":
      return (
        <ScopeFrame conversation={conversation}>
          <WhatIfScreen key={conversation} conversation={conversation} />
        </ScopeFrame>
      );
    case "":
      return (
        <ScopeFrame conversation={conversation}>
          <Summary key={conversation} conversation={conversation} />
        </ScopeFrame>
      );
    default:
      return (
        <ScopeFrame conversation={conversation}>
          <TableScreen key={`${view} ${conversation}`} conversation={conversation} name={view} />
        </ScopeFrame>
      );
  }
}
