import type { ModelRequest } from "../data/answers";
import { useCatalog } from "../data/catalog";
import { counted, whole, words } from "../format";
import { hrefWith, useRoute } from "../route";
import { Card } from "../ui/card";
import { SearchBox } from "../ui/search-box";
import { Sentence } from "../ui/sentence";
import { colourOf, Swatch } from "../ui/swatch";
import { PartList } from "./part-list";

export function ContextCard({ conversation, request }: { conversation: string; request: ModelRequest }) {
  const { has_text } = useCatalog();
  const { category = "", search = "" } = useRoute().values;
  return (
    <Card
      title="As the model read it"
      note={counted(request.parts, "part")}
      actions={has_text && <SearchBox name="search" label="Search this context" />}
      class="context"
    >
      <Composition request={request} chosen={category} isFilter={has_text} />
      {has_text ? (
        <PartList
          key={`${category} ${search}`}
          question={{ conversation, request: request.request, category, search }}
          request={request}
        />
      ) : (
        <p class="left-out">
          <Sentence text="The text is not in this file. `footprint view` shows every part." />
        </p>
      )}
      <p class="small">
        <span class="caveat">{request.caveats.join(" ")}</span> <span class="muted">{request.unlisted}</span>
      </p>
    </Card>
  );
}

function Composition({ request, chosen, isFilter }: { request: ModelRequest; chosen: string; isFilter: boolean }) {
  const shares = request.categories
    .map((category, index) => ({ category, tokens: request.tokens?.[index] ?? 0 }))
    .filter(({ category, tokens }) => tokens > 0 || category === chosen);
  return (
    <>
      <div class="bar composition">
        {shares.map(({ category, tokens }) => (
          <span style={{ ...colourOf(category), flexGrow: tokens }} />
        ))}
      </div>
      <ul class="legend chips">
        {shares.map(({ category, tokens }) => {
          const label = (
            <>
              <Swatch of={category} /> {words(category)} <span class="muted">~{whole(tokens)}</span>
            </>
          );
          const target = hrefWith({ category: category === chosen ? null : category, part: null });
          return (
            <li key={category}>
              {isFilter ? (
                <a href={target} aria-current={category === chosen}>
                  {label}
                </a>
              ) : (
                label
              )}
            </li>
          );
        })}
      </ul>
    </>
  );
}
