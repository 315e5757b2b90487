//! The tools of attain's built-in agent.
