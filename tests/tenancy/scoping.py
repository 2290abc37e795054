"""Find the tenants' tables that a statement reaches without naming one workspace.

A column is *pinned* when the statement makes it equal to a constant, or to a column that is
pinned. Each use of a tenant's table must have its `workspace_id` pinned. The parser is Postgres's.
"""

import json
import re
from dataclasses import dataclass, field
from functools import cache

from django.apps import apps
from pglast.parser import parse_sql_json

WORKSPACE = "workspace_id"
_STATEMENTS = ("SelectStmt", "InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt")
_PLACEHOLDER = re.compile(r"%(\(\w+\))?[sbt]|%%")


@cache
def columns_by_table():
    return {
        model._meta.db_table: [each.column for each in model._meta.concrete_fields]
        for model in apps.get_models()
    }


@cache
def tenant_tables():
    """Those whose every row belongs to a workspace."""
    return {
        model._meta.db_table
        for model in apps.get_models()
        if any(x.column == WORKSPACE and not x.null for x in model._meta.concrete_fields)
    }


def tenant_table(name):
    """The tenant's table of this name, or the one that it is a partition of."""
    return next((x for x in tenant_tables() if name == x or name.startswith(f"{x}_")), None)


@dataclass
class Reading:
    """The tenants' tables that were used, and those of them that were not tied to a workspace."""

    used: set = field(default_factory=set)
    untied: set = field(default_factory=set)

    def note(self, table, tied):
        if table:
            self.used.add(table)
            self.untied.update([] if tied else [table])


def read(sql, variables=()):
    """`variables` are the names that are constant in it, as a function's arguments are."""
    text = _PLACEHOLDER.sub(lambda found: "%" if found[0] == "%%" else "'?'", sql)
    reading = Reading()
    constants = _Source("", list(variables), pinned=set(variables))
    _Scope(reading, {}, [[constants]]).visit(json.loads(parse_sql_json(text)))
    return reading


@dataclass(eq=False)
class _Source:
    """An item of FROM."""

    name: str
    columns: list
    pinned: set = field(default_factory=set)
    table: str | None = None

    def take(self, outputs, node):
        """Have the columns of a subquery, under any names that the node gives them."""
        renamed = _names(node.get("alias", {}).get("colnames") or node.get("aliascolnames"))
        self.columns = renamed + [name for name, _ in outputs[len(renamed) :]]
        self.pinned |= {x for x, (_, pinned) in zip(self.columns, outputs, strict=False) if pinned}
        return self


@dataclass
class _Scope:
    reading: Reading
    ctes: dict
    # The sources of each query that encloses this place, the nearest first.
    levels: list

    def visit(self, node):
        """Read every statement that lies within a node."""
        if isinstance(node, list):
            for each in node:
                self.visit(each)
        elif isinstance(node, dict):
            for kind, body in node.items():
                if kind in _STATEMENTS:
                    self.statement(kind, body)
                elif kind == "TruncateStmt":
                    for each in body["relations"]:
                        self.reading.note(tenant_table(each["RangeVar"]["relname"]), False)
                elif kind == "CopyStmt" and "relation" in body:
                    named = body.get("is_from") and WORKSPACE in _names(body.get("attlist"))
                    self.reading.note(tenant_table(body["relation"]["relname"]), named)
                else:
                    self.visit(body)

    def outputs(self, query, levels=()):
        """Of a subquery, without taking note of what it reads."""
        return _Scope(Reading(), self.ctes, [*levels, *self.levels]).statement(*_only(query))

    def statement(self, kind, body):
        """Returns its columns, each as its name and whether it is pinned."""
        scope = self._with_ctes(body.get("withClause", {}))
        if "larg" in body:
            left, right = (scope.statement(kind, body[side]) for side in ("larg", "rarg"))
            return [(x, pinned and too) for (x, pinned), (_, too) in zip(left, right, strict=False)]
        query = _Query(scope, kind, body)
        query.pin_all()
        query.take_note()
        return query.outputs()

    def _with_ctes(self, clause):
        scope = _Scope(self.reading, dict(self.ctes), self.levels)
        for each in clause.get("ctes", []):
            cte = each["CommonTableExpr"]
            outputs = scope.statement(*_only(cte["ctequery"]))
            source = _Source("", []).take(outputs, cte)
            scope.ctes[cte["ctename"]] = [(x, x in source.pinned) for x in source.columns]
        return scope


class _Query:
    """One SELECT, INSERT, UPDATE, DELETE or MERGE, apart from those within it."""

    def __init__(self, outer, kind, body):
        self.outer, self.body = outer, body
        self.sources, self.subqueries = [], []
        # Each with the sources whose rows it can remove.
        self.conditions = []
        # Pairs of (source, column), of which the first is pinned if the second is.
        self.followers = []
        self.scope = _Scope(outer.reading, outer.ctes, [self.sources, *outer.levels])
        if "relation" in body:
            (target,) = self._add({"RangeVar": body["relation"]}, may_be_cte=False)
            if kind == "InsertStmt":
                named = {each["ResTarget"]["name"] for each in body.get("cols", [])}
                target.pinned |= named & {WORKSPACE}
        merged = [body["sourceRelation"]] if "sourceRelation" in body else []
        for item in (*body.get("fromClause", []), *body.get("usingClause", []), *merged):
            self._add(item)
        for clause in ("whereClause", "joinCondition"):
            if clause in body:
                self.conditions.append((body[clause], self.sources))

    def pin_all(self):
        before = None
        while before != (before := sum(len(each.pinned) for each in self.sources)):
            for source, node in self.subqueries:
                source.take(self.outer.outputs(node["subquery"], self._seen_by(node)), node)
            for (source, column), (leader, its_column) in self.followers:
                source.pinned |= {column} if its_column in leader.pinned else set()
            for condition, restricted in self.conditions:
                for source, column in self._pinned_by(condition):
                    source.pinned |= {column} if source in restricted else set()

    def take_note(self):
        for source in self.sources:
            self.outer.reading.note(source.table, WORKSPACE in source.pinned)
        self.outer.visit(self.body.get("selectStmt"))
        self._visit_expressions({k: x for k, x in self.body.items() if k != "withClause"})

    def outputs(self):
        returned = self.body.get("returningClause", {}).get("exprs")
        is_select = "relation" not in self.body
        found = []
        for each in returned or (self.body.get("targetList", []) if is_select else []):
            target = each["ResTarget"]
            path = _names(target["val"].get("ColumnRef", {}).get("fields"))
            if path[-1:] == ["*"]:
                starred = [x for x in self.sources if path[:-1] in ([], [x.name])]
                found += [(name, name in x.pinned) for x in starred for name in x.columns]
            else:
                name = target.get("name") or "".join(path[-1:])
                found.append((name, self._is_pinned(target["val"])))
        return found

    def _visit_expressions(self, node):
        if isinstance(node, list):
            for each in node:
                self._visit_expressions(each)
        elif isinstance(node, dict):
            for kind, body in node.items():
                if kind == "RangeSubselect":
                    (self.scope if body.get("lateral") else self.outer).visit(body)
                elif kind == "SubLink":
                    self.scope.visit(body)
                elif kind != "selectStmt":
                    self._visit_expressions(body)

    def _seen_by(self, subquery):
        return [self.sources] if subquery.get("lateral") else []

    def _add(self, item, *, may_be_cte=True):
        kind, node = _only(item)
        if kind == "JoinExpr":
            return self._join(node)
        if kind == "RangeTableSample":
            return self._add(node["relation"])
        name = node.get("relname")
        source = _Source(node.get("alias", {}).get("aliasname") or name, []).take([], node)
        if kind == "RangeSubselect":
            source.take(self.outer.outputs(node["subquery"], self._seen_by(node)), node)
            self.subqueries.append((source, node))
        elif may_be_cte and name in self.outer.ctes:
            source.take(self.outer.ctes[name], node)
        elif kind == "RangeVar":
            source.table = tenant_table(name)
            source.columns = columns_by_table().get(source.table or name, [])
        self.sources.append(source)
        return [source]

    def _join(self, node):
        left, right = self._add(node["larg"]), self._add(node["rarg"])
        # An outer join keeps every row of one side, whatever its condition says.
        restricted = {"JOIN_INNER": left + right, "JOIN_LEFT": right, "JOIN_RIGHT": left}
        restricted = restricted.get(node["jointype"], [])
        if "quals" in node:
            self.conditions.append((node["quals"], restricted))
        for column in _names(node.get("usingClause")):
            sharing = [(each, column) for each in left + right if column in each.columns]
            self.followers += [(x, y) for x in sharing for y in sharing if x[0] in restricted]
        return left + right

    def _pinned_by(self, condition):
        """The columns, as (source, name), that are pinned wherever the condition holds."""
        kind, node = _only(condition)
        if kind == "BoolExpr" and node["boolop"] != "NOT_EXPR":
            combine = set.union if node["boolop"] == "AND_EXPR" else set.intersection
            return combine(*map(self._pinned_by, node["args"]))
        if kind == "SubLink" and node["subLinkType"] == "ANY_SUBLINK":
            if _names(node.get("operName")) not in ([], ["="]):
                return set()
            pairs = zip(_row(node["testexpr"]), self.scope.outputs(node["subselect"]), strict=False)
            return {x for each, (_, pinned) in pairs if pinned for x in self._columns(each)}
        if kind != "A_Expr" or _names(node["name"]) != ["="]:
            return set()
        right = node["rexpr"]
        if node["kind"] == "AEXPR_IN" and len(right["List"]["items"]) == 1:
            (right,) = right["List"]["items"]
        elif node["kind"] != "AEXPR_OP":
            return set()
        pairs = list(zip(_row(node["lexpr"]), _row(right), strict=False))
        pairs += [(y, x) for x, y in pairs]
        return {x for one, other in pairs if self._is_pinned(other) for x in self._columns(one)}

    def _is_pinned(self, expression):
        kind, node = _only(expression)
        if kind == "TypeCast":
            return self._is_pinned(node["arg"])
        pinned = (name in source.pinned for source, name in self._columns(expression))
        return kind in ("A_Const", "ParamRef") or any(pinned)

    def _columns(self, expression):
        """What it names, if it is a column. After USING, one name can stand for several."""
        if "ColumnRef" not in expression:
            return []
        *table, name = _names(expression["ColumnRef"]["fields"])
        for level in self.scope.levels:
            if found := [x for x in level if (x.name == table[-1] if table else name in x.columns)]:
                return [(source, name) for source in found]
        return []


def _only(node):
    ((kind, body),) = node.items()
    return kind, body


def _names(nodes):
    return [each["String"]["sval"] if "String" in each else "*" for each in nodes or []]


def _row(expression):
    return expression["RowExpr"]["args"] if "RowExpr" in expression else [expression]
