"""Context health inside a conversation. Imports nothing else of Canary.

The modules that run at every prompt and redraw load only sys, os, time, json and re. That is why
they use plain classes and quoted annotations: `dataclasses` would add two thirds to their start.
"""
