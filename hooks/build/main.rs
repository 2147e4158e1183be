mod skills;
mod static_link;

fn main() -> std::io::Result<()> {
    skills::embed_skills()?;
    static_link::configure_linker()
}
