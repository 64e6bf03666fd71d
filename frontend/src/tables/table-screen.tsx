import { useAnswer } from "../data/use-answer";
import { Await } from "../ui/await";
import { DataTable } from "./data-table";

export function TableScreen({ conversation, name }: { conversation: string; name: string }) {
  const table = useAnswer("table", { conversation, name });
  return <Await reply={table}>{(answer) => <DataTable table={answer} scope={conversation} />}</Await>;
}
