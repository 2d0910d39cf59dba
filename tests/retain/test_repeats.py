import pytest

from pi_memory.retain.repeats import restated_in

RULE = "Run the database migrations before the integration tests."


@pytest.mark.parametrize("others", [0, 5, 250])
def test_a_rule_is_found_again_however_many_others_share_its_words(engine, memory, others):
    crowd = (f"Service {n} has database migrations for its integration." for n in range(others))
    rule = memory.remember_many([RULE, *crowd])[0]
    said = "run the database migrations before the integration tests please"
    assert restated_in(engine, ["The login page is slow today.", said]) == {rule.id: said}
    assert restated_in(engine, ["The database of the login page is slow today."]) == {}
