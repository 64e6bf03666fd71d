import { useAnswer } from "../data/use-answer";
import { href } from "../route";
import { scopeCrumb, Title } from "../shell/title";
import { Await } from "../ui/await";
import { WholePartCard } from "./whole-part";

export function CallScreen({ conversation, ordinal }: { conversation: string; ordinal: string }) {
  const reply = useAnswer("call", { conversation, call: ordinal });
  const call = reply.answer;
  return (
    <>
      <Title
        title={`Call ${ordinal}`}
        trail={[scopeCrumb(conversation), ["Calls", href("calls", { conversation })]]}
        about={[call?.tool, call?.detail]}
      >
        {call && (
          <a class="button" href={href("tool", { conversation, tool: call.tool })}>
            This tool's calls
          </a>
        )}
      </Title>
      <Await reply={reply}>
        {({ texts }) => (
          <>
            {texts.map((part) => (
              <WholePartCard part={part} />
            ))}
            {texts.length === 1 && <p class="empty">No request holds an output of this call.</p>}
          </>
        )}
      </Await>
    </>
  );
}
