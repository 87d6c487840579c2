from commands import tailproof

from tailproof.spec.book import PROFILES, all_rules, rules_of


def listed(*words):
    return [line.split()[0] for line in tailproof("rules", *words).stdout.splitlines()]


def test_it_lists_all_rules_a_profile_or_a_glob():
    assert listed() == list(all_rules())
    assert listed("mirror") == [rule.id for rule in rules_of("mirror")]
    assert listed("*.cap") == [
        f"{page}.cap" for page in (*PROFILES[:4], "peers", "threads", "outside", "power", "clock")
    ]


def test_it_explains_one_rule_in_the_words_of_the_book():
    assert (
        tailproof("rules", "sink.tidy").stdout == f"sink.tidy (SHOULD)\n\n{all_rules()['sink.tidy'].text}\n"
    )


def test_a_misspelt_rule_gets_a_suggestion():
    result = tailproof("rules", "sink.amortized")
    assert result.exit_code == 2
    assert "Did you mean sink.amortised" in result.stderr
