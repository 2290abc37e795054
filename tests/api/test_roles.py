import pytest

PROFILES = [
    {"agent_role": "tester", "responsibility": "Writes tests and finds flaky ones."},
    {"agent_role": "operator", "when_to_use": ["Deploys", "Database backups"]},
]


@pytest.mark.parametrize(
    ("query", "role", "confidence"),
    [
        ("The checkout test is flaky", "tester", 0.67),
        ("Deploy the test database", "operator", 0.67),
        ("Translate the manual", None, 0),
        ("?", None, 0),
    ],
)
def test_a_role_is_detected_by_the_words_of_its_profile(agent, query, role, confidence):
    agent.ok("PATCH", "", {"config": {"agent_profiles": PROFILES}})
    assert agent.ok("POST", "detect-role", {"query": query}) == {
        "detected_role": role,
        "confidence": confidence,
        "available_roles": ["tester", "operator"],
    }
