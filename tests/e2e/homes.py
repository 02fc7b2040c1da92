"""A deal on a personal stream, with a purpose and residents."""

from deals import Deal, unique

PURPOSE = {"text": "A study of heating", "mandatory": ["energy"], "optional": ["temp", "mode"]}


class Estate(Deal):
    """Its contracts name its purpose and have all history, unless they say otherwise."""

    def __init__(self, hub, purpose=None, **stream):
        super().__init__(hub, **{"personal": True} | stream)
        self.purpose = unique("research")
        self.define(**(purpose or {}))

    def define(self, **keys):
        """Replaces the purpose."""
        return self.provider.succeed("PUT", f"/v1/purposes/{self.purpose}", PURPOSE | keys).json

    def terms(self, **terms):
        given = super().terms(**{"purpose": self.purpose, "history": "all"} | terms)
        return {key: value for key, value in given.items() if value is not None}

    def tenancy(self, device, start=None, until=None):
        times = {key: time for key, time in (("from", start), ("until", until)) if time}
        return {"stream": self.stream, "device": device} | times

    def house(self, device, start=None, until=None, subject=None):
        """Makes a subject, or replaces the one that is named. Returns its name."""
        subject = subject or unique("resident")
        document = {"devices": [self.tenancy(device, start, until)]}
        self.provider.succeed("PUT", f"/v1/subjects/{subject}", document)
        return subject

    def consent_path(self, subject):
        return f"/v1/subjects/{subject}/consents/{self.purpose}"

    def consent(self, subject, *fields):
        """With these optional fields. Returns the subject's name."""
        self.provider.succeed("PUT", self.consent_path(subject), {"fields": list(fields)})
        return subject

    def withdraw(self, subject):
        self.provider.succeed("DELETE", self.consent_path(subject))
