"""Schedules."""

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import DeletedReply, Endpoint, paged
from awareness.api.reference import documented, page_of
from awareness.core.cleaning import clean_text
from awareness.core.paging import page
from awareness.protocol.board.schedules import (
    RunReply,
    ScheduleInput,
    ScheduleReply,
    describe_listed,
    describe_run,
    describe_saved,
    describe_schedule,
    parse_schedule,
)
from awareness.protocol.listing import ListInput
from squads.schedules import catalog as schedules


class Schedules(Endpoint):
    @documented(
        "List schedules",
        reply=page_of(ScheduleReply, "schedules"),
        parameters=[ListInput],
        operation_id="schedules_list",
    )
    def get(self, request: Request, memory_id: str) -> Response:
        every, window = schedules.all_schedules(self.memory()), self.query(ListInput).window
        return paged("schedules", page(every, window), describe_listed)

    @documented(
        "Save a schedule, and see its next runs", request=ScheduleInput, reply=ScheduleReply
    )
    def post(self, request: Request, memory_id: str) -> Response:
        memory = self.memory(Right.WRITE)
        saved = schedules.save(self.caller, memory, parse_schedule(self.body()))
        return Response(describe_saved(saved, memory.redactions))


class OneSchedule(Endpoint):
    @documented("Read a schedule, by its id or name", reply=ScheduleReply)
    def get(self, request: Request, memory_id: str, schedule_id: str) -> Response:
        return Response(
            describe_schedule(schedules.get_schedule(self.memory(), clean_text(schedule_id)))
        )

    @documented("Change, pause or resume a schedule", request=ScheduleInput, reply=ScheduleReply)
    def patch(self, request: Request, memory_id: str, schedule_id: str) -> Response:
        memory, wanted = self.memory(Right.WRITE), parse_schedule(self.body())
        saved = schedules.save(self.caller, memory, wanted, clean_text(schedule_id))
        return Response(describe_saved(saved, memory.redactions))

    @documented("Delete a schedule. Its tasks stay", reply=DeletedReply)
    def delete(self, request: Request, memory_id: str, schedule_id: str) -> Response:
        deleted = schedules.delete(self.caller, self.memory(Right.DELETE), clean_text(schedule_id))
        return Response(DeletedReply(id=str(deleted), deleted=True))


class Runs(Endpoint):
    @documented(
        "List a schedule's runs, the latest first",
        reply=page_of(RunReply, "runs"),
        parameters=[ListInput],
    )
    def get(self, request: Request, memory_id: str, schedule_id: str) -> Response:
        schedule = schedules.get_schedule(self.memory(), clean_text(schedule_id))
        runs = schedules.current_runs(schedule)
        return paged("runs", page(runs, self.query(ListInput).window), describe_run)
