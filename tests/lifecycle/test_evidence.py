import pytest

from agent_footprint.formats.lifecycle_matrix import WireEvidence
from agent_footprint.lifecycle.evidence import Evidence
from tests.support.synthetic import answer, ask, flow, said, user, write


@pytest.mark.parametrize(("second_model", "is_known"), [("gpt-5", True), ("no-such-model", False)])
def test_the_cost_of_side_requests_is_unknown_if_one_has_no_price(tmp_path, second_model, is_known):
    flows = [
        flow(ask(user(prompt), model=model), answer(said("A title"), usage=1000) | {"model": model})
        for prompt, model in (("one", "gpt-5"), ("two", second_model))
    ]
    wire = WireEvidence(model_requests=2)
    Evidence(write(tmp_path / "cell.flow", flows))._note_side_requests(wire, main={"the prompt's"})
    assert (wire.side_requests, wire.side_cost_usd is not None) == (2, is_known)
