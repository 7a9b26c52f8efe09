from typing import Any

from django.core.management import BaseCommand, CommandError

from ops.monitoring import doctor


class Command(BaseCommand):
    help = "Check the database, Redis, workers, providers and buckets, and say how to mend each."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        styles = {"ok": self.style.SUCCESS, "warning": self.style.WARNING, "failed": self.style.ERROR}
        failed = []
        for finding in doctor.examine():
            # A provider wrote part of some findings, and must not steer the terminal.
            what = "".join(letter if letter.isprintable() else " " for letter in finding.what)
            self.stdout.write(f"{styles[finding.state](finding.state.ljust(8))}{finding.part}: {what}")
            if finding.cure:
                self.stdout.write(f"{'':8}{finding.cure}")
            if finding.state == "failed":
                failed.append(finding.part)
        if failed:
            raise CommandError(f"Needs mending: {', '.join(dict.fromkeys(failed))}.")
