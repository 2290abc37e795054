"""Rules and agent profiles, and the two routes that would need a language model."""

from typing import Any, NotRequired, TypedDict

from drf_spectacular.utils import OpenApiResponse
from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.bound_keys import by_user
from awareness.api.base import Endpoint
from awareness.api.reference import Error, described, documented
from awareness.core.errors import NeedsLanguageModel
from awareness.protocol.context import guidance
from awareness.protocol.context.guidance import PromptInput, PromptReply, RuleReply
from awareness.protocol.fields import Choice, Identifier, Input
from awareness.workflows import browsing


class RulesInput(Input):
    format = Choice(["json", "markdown", "claude_md", "cursorrules"], default="json")
    user_id = Identifier(default="")


class RulesReply(TypedDict):
    rules: list[RuleReply]
    rule_count: int
    content: NotRequired[str]


class AgentsReply(TypedDict):
    agents: list[dict[str, Any]]
    agent_profiles: list[dict[str, Any]]
    total: int


class Rules(Endpoint):
    @documented("The most salient cards, as rules", reply=RulesReply, parameters=[RulesInput])
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), self.query(RulesInput)
        rules = guidance.describe_rules(browsing.rules(memory, given.user_id))
        reply = RulesReply(rules=rules, rule_count=len(rules))
        if given.format != "json":
            reply["content"] = guidance.rules_as_markdown(rules)
        return Response(reply)


class Agents(Endpoint):
    @documented("List the profiles in the memory's config.agent_profiles", reply=AgentsReply)
    def get(self, request: Request, memory_id: str) -> Response:
        profiles = guidance.agent_profiles(self.memory())
        return Response(AgentsReply(agents=profiles, agent_profiles=profiles, total=len(profiles)))


class AgentPrompt(Endpoint):
    @documented("The prompt of one role", reply=PromptReply, parameters=[PromptInput])
    def get(self, request: Request, memory_id: str) -> Response:
        return Response(guidance.agent_prompt(self.memory(), self.query(PromptInput).agent_role))


class NeedsModel(Endpoint):
    instead: str

    @described("Not served", {501: OpenApiResponse(Error, "Always: it needs a language model.")})
    def post(self, request: Request, memory_id: str) -> Response:
        self.memory()
        raise NeedsLanguageModel(f"This server never calls a language model. {self.instead}")


class Chat(NeedsModel):
    instead = "Call …/retrieve, and give its results to your own."


class DetectRole(NeedsModel):
    instead = "List …/agents, and let your own choose."
