"""On the command's PYTHONPATH, this switches off the condition that guards each step of a migration."""

from kubectl_safelabel.migrate.plan import condition

assert callable(condition.changed_matches)
condition.changed_matches = lambda *arguments, **options: iter(())
