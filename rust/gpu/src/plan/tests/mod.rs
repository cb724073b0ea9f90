mod calls;
mod resources;
mod shader;
mod specialization;
