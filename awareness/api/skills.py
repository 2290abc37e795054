"""Skills."""

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.bound_keys import by_user
from awareness.accounts.callers import Right
from awareness.api.base import DeletedReply, Endpoint, paged
from awareness.api.reference import documented, page_of
from awareness.protocol.knowledge.cards import parse_origin
from awareness.protocol.knowledge.skills import (
    AppliedReply,
    SkillChangeInput,
    SkillInput,
    SkillListInput,
    SkillReply,
    SkillUseInput,
    UsedReply,
    describe_applied,
    describe_skill,
    describe_use,
)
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
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), self.query(SkillListInput)
        found = skills.list_skills(
            self.caller, memory, given.skill_filter(), limit=given.limit, offset=given.offset
        )
        return paged("skills", found, describe_skill)

    @documented(
        "Write a skill. A revision gives 200",
        request=SkillInput,
        reply=SkillReply,
        statuses=[200, 201],
    )
    @by_user
    def post(self, request: Request, memory_id: str) -> Response:
        memory, body = self.memory(Right.WRITE), self.body()
        draft, origin = SkillInput.parse(body).draft(), parse_origin(body)
        skill, created = save_skill(self.caller, memory, draft, origin)
        return Response(describe_skill(skill), status=201 if created else 200)


class OneSkill(Endpoint):
    @documented("Read a skill", reply=SkillReply)
    @by_user
    def get(self, request: Request, memory_id: str, skill_id: str) -> Response:
        return Response(describe_skill(skills.get_skill(self.memory(), skill_id)))

    @documented("Edit, pin or archive a skill", request=SkillChangeInput, reply=SkillReply)
    @by_user
    def patch(self, request: Request, memory_id: str, skill_id: str) -> Response:
        memory, body = self.memory(Right.WRITE), self.body()
        draft, origin = SkillChangeInput.parse(body).draft(), parse_origin(body)
        return Response(describe_skill(skills.edit(self.caller, memory, skill_id, draft, origin)))

    @documented("Delete a skill", reply=DeletedReply)
    @by_user
    def delete(self, request: Request, memory_id: str, skill_id: str) -> Response:
        memory = self.memory(Right.DELETE)
        forget(self.caller, memory, EventFilter(ids=[str(skills.get_skill(memory, skill_id).id)]))
        return Response(DeletedReply(id=skill_id, deleted=True))


class Apply(Endpoint):
    @documented("Get a skill in order to carry it out", request=SkillUseInput, reply=AppliedReply)
    @by_user
    def post(self, request: Request, memory_id: str, skill_id: str) -> Response:
        memory = self.memory()
        skill = skills.apply(self.caller, memory, skill_id)
        return Response(describe_applied(skill, skills.source_cards(memory, skill)))


class Use(Endpoint):
    @documented("Report how a skill worked", request=SkillUseInput, reply=UsedReply)
    @by_user
    def post(self, request: Request, memory_id: str, skill_id: str) -> Response:
        memory, outcome = self.memory(Right.WRITE), SkillUseInput.parse(self.body()).outcome
        skill = skills.report(self.caller, memory, skill_id, outcome)
        return Response(describe_use(skill, outcome))
