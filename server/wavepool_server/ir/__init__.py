"""The intermediate representation, in which instructions state their meanings and the translator works."""
