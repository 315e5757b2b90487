//! attain's sessions: the one API that every front end uses.
