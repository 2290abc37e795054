"""Schedules that come ready-made. The user's own agent carries them out."""

from squads.schedules.catalog import Changes

_MORNING = """\
Get ready for the user's day.

1. Call awareness_init, then read the last two days with awareness_lookup (types journal and \
session_history), and the board with awareness_task_board.
2. Work out what was left open, what is blocked, and what is due.
3. Rewrite the state section with the key "today" (awareness_card): five lines at most, the most \
important first. Leave out what is finished.
4. If something needs the user's decision, save one flag that says so in a line.

Change no code. Report what you put into "today"."""

_MAINTAIN = """\
Distil the last day into knowledge, and keep the memory true.

1. Read the sessions since the last journal entry with the topic "maintenance" (awareness_lookup, \
types journal and session_history).
2. Save each decision, cause of a fault and preference that will matter later as a card, with its \
reason. Search first, and edit a card that is already there.
3. Bring the pages of the people and projects concerned up to date, and the state sections "human" \
and "workspace". Keep each section under 3,000 bytes, by moving detail to a page.
4. Work through awareness_lookup type reviews. Supersede the card that is wrong or redundant, or \
dismiss the review if both hold. Where the record cannot tell you, save a flag for the user.
5. Record a journal entry with the topic "maintenance" that lists what you changed.

Change no code, and delete nothing: superseding can be undone."""

_REFLECTION = """\
Look back over the week for what no single session shows.

1. Read the recent journal, the failed and blocked tasks, and the risks.
2. Look for a fault that keeps returning, a correction that the user had to repeat, and a question \
that was left open. Check each against the record with awareness_recall, and drop what you cannot \
support.
3. Save a lasting lesson as a card, and a procedure that worked more than once as a skill.
4. Record a journal entry with the topic "reflection". If one finding deserves the user's \
attention, save it as a flag.

Change no code. Finding nothing is a fine result."""

ROUTINES: dict[str, Changes] = {
    "morning-prep": {"title": "Morning prep", "cron": "0 8 * * 1-5", "detail": _MORNING},
    "distil-and-maintain": {
        "title": "Distil and maintain",
        "cron": "0 18 * * *",
        "detail": _MAINTAIN,
    },
    "overnight-reflection": {
        "title": "Overnight reflection",
        "cron": "0 2 * * *",
        "detail": _REFLECTION,
    },
}
