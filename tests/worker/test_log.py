from awareness.client.worker.log import LOG_BYTES, Log

KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n"


def sent(log, **options):
    piece = log.piece(**options).get("log", "")
    log.arrived()
    return piece


def test_a_secret_that_spans_two_pieces_is_redacted():
    for opening, rest in [
        ("-----BEGIN PRIVATE KEY-----\n", [KEY_LINE, KEY_LINE, "-----END PRIVATE KEY-----\n"]),
        ("<private>\n", ["my address\n", "</private>\n"]),
    ]:
        log, pieces = Log(), []
        for line in ["before\n", opening, *rest, "after\n"]:
            log.add(line)
            pieces.append(sent(log))
        assert (pieces[0], "".join(pieces)) == ("before\n", "before\n[REDACTED]\nafter\n")


def test_a_piece_is_the_same_until_it_has_arrived():
    log = Log()
    log.add("\x1b[1mone\0\n")
    first = log.piece()
    log.add("two")
    assert first == log.piece() == {"log": "one\n", "log_offset": 0}
    log.arrived()
    assert log.piece(is_last=True) == {"log": "two", "log_offset": 4}


def test_a_flood_keeps_its_end():
    log = Log()
    for number in range(200_000):
        log.add(f"línea {number}\n")
    piece = sent(log, is_last=True)
    assert LOG_BYTES <= len(piece.encode()) < LOG_BYTES + 10
    assert piece.endswith("línea 199999\n")
