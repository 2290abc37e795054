"""Skills."""

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import DeletedReply, Endpoint, paged
from awareness.api.reference import documented, page_of
from awareness.protocol.knowledge.cards import parse_origin
from awareness.protocol.knowledge.skills import (
    AppliedReply,
    SkillChangeInput,
    SkillInput,
    SkillReply,
    SkillUseInput,
    UsedReply,
    apply_skill,
    describe_skill,
    report_use,
)
from awareness.protocol.lookups import SkillListInput, list_skills
from awareness.workflows.forgetting import forget
from awareness.workflows.recording import save_skill
from memories.events.filters import EventFilter
from memories.knowledge import skills


class Skills(Endpoint):
    @documented(
        "List or search skills",
        reply=page_of(SkillReply, "skills"),
        parameters=[SkillListInput],
        operation_id="skills_list",
    )
    def get(self, request: Request, memory_id: str) -> Response:
        return paged("skills", list_skills(self.caller, self.memory(), self.parameters()))

    @documented(
        "Write a skill. A revision gives 200",
        request=SkillInput,
        reply=SkillReply,
        statuses=[200, 201],
    )
    def post(self, request: Request, memory_id: str) -> Response:
        memory, body = self.memory(Right.WRITE), self.body()
        skill, created = save_skill(
            self.caller, memory, SkillInput.parse_untyped(body), parse_origin(body)
        )
        return Response(describe_skill(skill), status=201 if created else 200)


class OneSkill(Endpoint):
    @documented("Read a skill", reply=SkillReply)
    def get(self, request: Request, memory_id: str, skill_id: str) -> Response:
        return Response(describe_skill(skills.get_skill(self.memory(), skill_id)))

    @documented("Edit, pin or archive a skill", request=SkillChangeInput, reply=SkillReply)
    def patch(self, request: Request, memory_id: str, skill_id: str) -> Response:
        memory, changes = self.memory(Right.WRITE), SkillChangeInput.parse_untyped(self.body())
        return Response(describe_skill(skills.edit(self.caller, memory, skill_id, changes)))

    @documented("Delete a skill", reply=DeletedReply)
    def delete(self, request: Request, memory_id: str, skill_id: str) -> Response:
        memory = self.memory(Right.DELETE)
        forget(self.caller, memory, EventFilter(ids=[str(skills.get_skill(memory, skill_id).id)]))
        return Response(DeletedReply(id=skill_id, deleted=True))


class Apply(Endpoint):
    @documented("Get a skill in order to carry it out", request=SkillUseInput, reply=AppliedReply)
    def post(self, request: Request, memory_id: str, skill_id: str) -> Response:
        return Response(apply_skill(self.caller, self.memory(), skill_id))


class Use(Endpoint):
    @documented("Report how a skill worked", request=SkillUseInput, reply=UsedReply)
    def post(self, request: Request, memory_id: str, skill_id: str) -> Response:
        return Response(report_use(self.caller, self.memory(Right.WRITE), skill_id, self.body()))
