"""A change as the rules see it: its objects, its edited selectors, and the selectors whose matches differ."""

import functools

from kubectl_safelabel.core.kinds.propagation import is_selector_field
from kubectl_safelabel.core.objects import Json, uid_of
from kubectl_safelabel.core.selection.pods import is_template_pod
from kubectl_safelabel.core.selection.selections import selected_type
from kubectl_safelabel.core.selection.selector_fields import ANY_KIND
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.matches import Match
from kubectl_safelabel.impact.selector_edits import (
    SelectorEdit,
    edited_matches,
    selector_edits,
    without_edited,
)


class Change(ImpactContext):
    """What several rules need to know about one change, worked out once."""

    @functools.cached_property
    def edits(self) -> list[SelectorEdit]:
        """Return the selectors that are edited themselves."""
        return selector_edits(self.comparison.changed, self.cache.types)

    @functools.cached_property
    def matches_by_labels(self) -> list[Match]:
        """Return the selectors that match other objects because those objects' labels change."""
        return without_edited(self.matches(), self.edits, self.options.rules)

    @functools.cached_property
    def all_matches(self) -> list[Match]:
        """Return every selector that matches other objects afterwards, apart from renamed ones."""
        matches = [
            *self.matches_by_labels,
            *edited_matches([edit for edit in self.edits if not edit.is_rename], self),
        ]
        if self.comparison.deleted:
            from kubectl_safelabel.impact.services import of_deleted_pods

            matches += of_deleted_pods({match.selection.ref.uid for match in matches}, self)
        return matches

    @functools.cached_property
    def concerns_selectors(self) -> bool:
        """Return True if a selector is edited, or could come to match differently or to be a near miss."""
        comparison = self.comparison
        if (
            comparison.new
            or comparison.deleted
            or any(is_selector_field(row.field) for diff in comparison.changed for row in diff.rows)
        ):
            return True
        if self.options.sees_cluster:
            return bool(self._readers)
        return any(
            label_diff.is_template or self.may_be_selected(label_diff.ref.type)
            for label_diff in self.label_diffs
        )

    def concerned(self) -> tuple[list[Json], list[Json]]:
        """Return the objects in which an edit could create a fault, as they are before it and after it.

        In files these are all the objects. On a cluster they are the edited ones, and those that select by
        an edited key.
        """
        if self.options.sees_cluster:
            before = dict(self._readers)
        else:
            bodies = (body for alike in self.cache.lists.values() for body in alike)
            before = {uid_of(body): body for body in bodies if not is_template_pod(body)}
        after = {uid: body for uid, body in before.items() if not self.is_deleted(body)}
        for diff in self.comparison.changed:
            # An edit may have read no more than an object's metadata.
            listed = before.get(diff.ref.uid, {})
            before[diff.ref.uid], after[diff.ref.uid] = listed | diff.before, listed | diff.after
        return list(before.values()), [*after.values(), *self.comparison.new]

    @functools.cached_property
    def _readers(self) -> dict[str | None, Json]:
        """Return the objects with a selector that reads a key which changes on what it selects, by uid."""
        return {
            group[0].ref.uid: group[0].body
            for type_ in self.parts
            for group in self.readers_of_keys(type_)
            if {selected_type(group[0]), group[0].selector_field.selects} & {type_, ANY_KIND}
        }
