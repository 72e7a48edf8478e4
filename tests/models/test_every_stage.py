"""What a stage must have once it is in the table of stages."""

import pytest

from cervix_models.base.stages import STAGES
from cervix_models.models import MODELS
from cervix_models.networks.registry import HEADS
from cervix_models.publishing.model_cards import HEADLINES, templates
from cervix_models.runtime import contract


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_has_a_contract_a_network_a_model_and_a_card(stage):
    assert f"`{stage}`" in contract.__doc__
    assert stage in MODELS and stage in HEADLINES and (stage in HEADS or stage == "detector")
    assert f"{STAGES[stage].folder}.md" in templates.list_templates()
