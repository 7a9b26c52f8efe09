"""Google ADK's session and artifact services, for a space whose scope is app_name, user_id, session_id."""

from memspace.adapters.adk.artifacts import MemspaceArtifactService
from memspace.adapters.adk.sessions import ContextOnly, MemspaceSessionService

__all__ = ["ContextOnly", "MemspaceArtifactService", "MemspaceSessionService"]
